"""The operator's console: a thin front end, in a browser, on the same runner, records and charts."""
