// The sample explorer.
