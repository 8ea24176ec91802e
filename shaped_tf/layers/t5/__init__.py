"""T5's arithmetic, on the weights that keras-nlp's layers hold."""
