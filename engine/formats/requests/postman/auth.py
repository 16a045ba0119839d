"""A request's authentication. Its credentials become secrets, whether or not the collection holds them."""

from ....model.errors import InputError
from ..documents import Node, list_of, node_of, text_of
from ..holes import Holes
from ..listing import one_line
from ..request_parts import RequestParts
from .variables import Variables


def add_auth(auth: Node, parts: RequestParts, variables: Variables, holes: Holes) -> None:
    kind = text_of(auth.get("type"))
    # 2.0 has an object here, and 2.1 a list of keys and values.
    listed = map(node_of, list_of(auth.get(kind)))
    settings = node_of(auth.get(kind)) or {text_of(each.get("key")): each.get("value") for each in listed}

    def secret(key: str, name: str) -> str:
        return holes.secret(name, variables.filled(settings.get(key), secret=True))

    def add_key(name: str, value: str, in_query: bool) -> None:
        if in_query:
            parts.query = [pair for pair in parts.query if pair.partition("=")[0] != name]
            parts.add_query(name, value)
        else:
            parts.set_header(name, value)

    match kind:
        case "" | "noauth":
            pass
        case "bearer" | "jwt":
            parts.bearer = secret("token", "token")
        case "basic" if settings.get("username") and not settings.get("password"):
            parts.user = f"{secret('username', 'user')}:"  # the name is a key
        case "basic":
            user = variables.filled(settings.get("username"), secret=True) or holes.secret("user")
            parts.user = f"{user}:{secret('password', 'password')}"
        case "apikey":
            if name := variables.filled(settings.get("key")):
                add_key(name, secret("value", name), settings.get("in") == "query")
        case "oauth2":
            token = secret("accessToken", "token")
            prefix = variables.filled(settings.get("headerPrefix", "Bearer")).strip()
            if settings.get("addTokenTo") == "queryParams":
                add_key("access_token", token, True)
            elif prefix == "Bearer":
                parts.bearer = token
            else:
                add_key("Authorization", f"{prefix} {token}".strip(), False)
        case _:
            raise InputError(f"its authentication, {one_line(kind, 20)}, cannot be sent")
