"""The tagger's parts. They work like the blend's, but each tag is a question of its own."""
