"""Speed and accuracy, measured through the product's own commands."""
