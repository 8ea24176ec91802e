"""How far a headline can be trusted: its alignment to the text, and the fitted confidence."""
