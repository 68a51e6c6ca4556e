import pytest
import torch

from models.weights import make_network

BILSTM = {"kind": "bilstm", "embedding": 8, "widths": [8, 4], "window": 5, "boundary": 3}
SHAPES = [
    {"kind": "gru", "embedding": "one-hot", "widths": [8, 8], "recurrent_dropout": 0.5},
    {"kind": "lstm", "embedding": "number", "widths": [8, 4]},
    BILSTM,
]


def network(shape):
    torch.manual_seed(0)
    return make_network({"vocabulary": 20, **shape}).eval()


def logits(model, tokens):
    return model(torch.as_tensor(tokens), model.blank(len(tokens)))[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_state_carries_a_text_across_calls(shape):
    model, tokens = network(shape), torch.randint(20, (3, 12))
    state, parts = model.blank(3), []
    for part in tokens.split([1, 7, 4], 1):
        found, state = model(part, state)
        parts.append(found)
    torch.testing.assert_close(torch.cat(parts, 1), logits(model, tokens))


def test_the_bilstm_never_sees_the_word_that_it_predicts():
    model, tokens = network(BILSTM), torch.arange(4, 16)[None]
    for target in range(1, 12):
        changed = tokens.clone()
        changed[0, target:] = 19
        before, after = logits(model, tokens)[0], logits(model, changed)[0]
        assert torch.equal(before[:target], after[:target])  # row target - 1 predicts the changed word
        assert not torch.equal(before[target], after[target])


def test_the_bilstm_reads_only_its_window_of_the_sentence():
    model = network(BILSTM)
    texts = [
        [9, 9, 9, 3, 5, 6],
        [7, 8, 4, 3, 5, 6],
        [9, 4, 5, 6, 7, 8],
        [7, 4, 5, 6, 7, 8],
        [7, 9, 5, 6, 7, 8],
    ]
    last = logits(model, texts)[:, -1]
    torch.testing.assert_close(last[0], logits(model, [[5, 6]])[0, -1])
    assert torch.equal(last[0], last[1]) and torch.equal(last[2], last[3])
    assert not torch.equal(last[3], last[4])


def test_recurrent_dropout_hides_the_same_units_at_every_step():
    model = network(SHAPES[0]).train()
    weights = model.layers[0].weight_hh_l0
    before = weights.detach().clone()
    logits(model, torch.randint(20, (4, 30))).square().sum().backward()
    assert 0 < (weights.grad.abs().sum(0) == 0).sum() < 8
    assert torch.equal(weights, before)
