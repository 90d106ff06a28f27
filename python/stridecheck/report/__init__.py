"""Draws the JSON of `stridecheck check` and `stridecheck bench` as a static page."""
