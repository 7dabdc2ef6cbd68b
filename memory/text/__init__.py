"""Rules about words, dates and transcripts. None of them touches the database."""
