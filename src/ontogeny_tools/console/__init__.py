"""The teaching console: a web server, its request validation, and the page that it serves."""
