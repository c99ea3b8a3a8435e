"""What each kind of statement does to the session. Their heads are read from tokens, and their queries parsed."""
