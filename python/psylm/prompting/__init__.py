"""Give models the tasks that people get: choices, ratings, cloze and production."""
