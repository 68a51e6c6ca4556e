"""The last stage of the bundled model: dialogues that teach it to answer the user and to remember them."""
