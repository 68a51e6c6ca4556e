import pytest

from data.problem import Problem
from engine.training.recipe import load_recipe, recipe_names

OWN = '[tokens]\nkind = "words"\n[network]\ncell = "gru"\nwidths = [16]\n'


@pytest.fixture
def own(tmp_path):
    def own(text, encoding="utf-8"):
        (tmp_path / "own.toml").write_text(text, encoding)
        return str(tmp_path / "own.toml")

    return own


def test_the_bundled_recipes_have_the_tutorials_networks():
    networks = {name: load_recipe(name)["network"] for name in recipe_names()}
    assert {name: (n["cell"], n["embedding"], n["widths"]) for name, n in networks.items()} == {
        "dante-gru": ("gru", "one-hot", [128, 128]),
        "moes-lstm": ("lstm", 256, [512, 512]),
        "romeo-lstm": ("lstm", "number", [256, 256, 128]),
        "simpsons-gru": ("gru", 256, [512]),
        "wiki-bilstm": ("bilstm", 128, [128, 32]),
    }
    assert load_recipe("Moes_LSTM") == load_recipe("moes-lstm")


def test_case_underscores_and_a_byte_order_mark_change_nothing(own):
    clean = load_recipe(own(OWN + "recurrent-dropout = 0.1"))
    typed = OWN.replace("gru", "GRU").replace("network", "Network") + "Recurrent_Dropout = 0.1"
    assert load_recipe(own(typed, "utf-8-sig")) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs kind"),
        ("cell = gru", "not valid TOML.*line 1"),
        ("epochs = 3\n" + OWN, r"belongs under \[training\]"),
        (OWN + "epochs = 3", r"belongs under \[training\]"),
        (OWN + "dropuot = 0.1", "no key 'dropuot'; the nearest is dropout"),
        (OWN + "[trainig]", "nearest is training"),
        (OWN + "dropout = 1", "dropout must be a number from 0 to 0.9, not 1"),
        (OWN + "dropout = nan", "dropout must be"),
        (OWN + "embedding = true", "embedding must be"),
        (OWN + "context = 5", "only for a bilstm"),
        (OWN + "[training]\nbatch = 2.5", "batch must be a whole number"),
        (OWN + "[generate]\nwords = 3\nchars = 3", "only one of"),
        (OWN.replace("[16]", "16"), "widths must be a list"),
        (OWN.replace('"gru"', '["gru"]'), 'cell must be one of "gru"'),
        (OWN.replace('"words"', '"subwords"\nlower = true'), "lower does not apply"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(own, text, cause):
    with pytest.raises(Problem, match=cause):
        load_recipe(own(text))


def test_an_unknown_name_lists_the_recipes(train, sample, home):
    with pytest.raises(Problem, match=r"no recipe 'moes'.*moes-lstm"):
        train(sample, "--recipe", "moes")
    assert not list(home.glob("training/*"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OWN.replace("[16]", str([4096] * 8)), "weights; the limit"),
        (OWN + "[training]\nbatch = 1024\nwindow = 4096", "lower its batch"),
        (OWN.replace('"words"', '"words"\nleast-count = 9999'), "fewer than two words"),
    ],
)
def test_a_recipe_that_cannot_fit_is_refused_before_training(train, sample, own, text, cause):
    with pytest.raises(Problem, match=cause):
        train(sample, "--recipe", own(text))
