"""Running methods through tasks, and what is made of the scores."""
