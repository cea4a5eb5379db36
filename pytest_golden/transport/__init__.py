"""HTTP requests: authentication, retries, rate limits and streaming."""
