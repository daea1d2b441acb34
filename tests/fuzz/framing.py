"""JSON-RPC as a stream of lines."""

from pfc.format.jsontext import dumps_exact
from pfc.mcp import jsonrpc
from pfc.mcp.streams import LineSplitter

LIMIT = 3 * jsonrpc.EDGE_BYTES
CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":1.10e400,"s":"\\ud800"}}}'
RESULT = b'{"result":{"content":[{"type":"text","text":"\xc3\xa9"}]},"jsonrpc":"2.0","id":"a"}'
ERROR = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}'
NOTIFICATION = b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}'


def streams():
    too_long = CALL.replace(b'"a"', b'"%b"' % (b"a" * LIMIT))
    mixed = b"\r\n".join([CALL, b"", too_long, RESULT, b"[]", b""])
    return [CALL, RESULT, ERROR, NOTIFICATION, b"[%b,%b]" % (CALL, NOTIFICATION), mixed]


def check_stream(data):
    """How the bytes arrive changes nothing, and what is forwarded is one line that reads as the same message."""
    lines, oversize = _split(data, len(data) + 1)
    assert (lines, oversize) == _split(data, len(data) % 97 + 1)
    answers, accepted = [jsonrpc.too_large(edges, LIMIT) for edges in oversize], False
    for line in lines:
        try:
            message = jsonrpc.parse_one_or_batch(line)
        except jsonrpc.MalformedError as error:
            answers.append(error.answer)
            continue
        forwarded = dumps_exact(message)
        assert forwarded.decode("ascii").isprintable()
        assert jsonrpc.parse_one_or_batch(forwarded) == message
        accepted = True
    for answer in answers:
        assert "id" not in answer or jsonrpc.is_id(answer["id"])
        assert jsonrpc.parse(dumps_exact(answer)) == answer
    return accepted


def _split(data, chunk_bytes):
    lines, oversize = [], []
    splitter = LineSplitter(LIMIT, lines.append, oversize.append)
    for start in range(0, len(data), chunk_bytes):
        splitter.feed(data[start : start + chunk_bytes])
    splitter.end_line()
    return lines, oversize
