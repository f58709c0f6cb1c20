# The conformance suite runs this as its client. It hands the server's URL to the Go test, and ends as that says.
printf '%s\n%s' "$1" "${MCP_CONFORMANCE_CONTEXT:-null}" >started.new
mv started.new started
until [ -e passed ] || [ -e failed ] || [ ! -e started ]; do sleep 0.1; done
[ -e passed ]
