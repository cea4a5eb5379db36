"""Settings: their models, presets, precedence and secrets."""
