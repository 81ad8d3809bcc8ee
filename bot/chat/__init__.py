"""One turn of chat: window, prompt, tools and reply."""
