"""Parse stack traces, as Python, the JVM, JavaScript, Go and native tools print them."""
