"""The command that trains missing-word models of English on a large corpus."""
