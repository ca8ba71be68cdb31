"""The commands behind the scripts in experiments/, one for each table or figure."""
