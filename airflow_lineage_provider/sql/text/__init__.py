"""From text to statements as tokens, and from tokens to sqlglot's trees."""
