import sys

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("sums")


@server.tool(annotations={"readOnlyHint": True})
def divide(a: int, b: int) -> float:
    """Divides a by b."""
    if b == 0:
        raise ToolError("Cannot divide by zero.")
    return a / b


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
else:
    server.run(show_banner=False)
