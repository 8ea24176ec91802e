"""New models from a trained one: `add_style` and `distill`."""
