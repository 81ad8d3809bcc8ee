"""Reading questions in languages other than English. Their data is loaded when a text first calls for it."""
