"""The inspector and the API's reference: public files, which load nothing from other hosts."""

from pathlib import PurePath

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from app.api.caller import Caller
from app.domain.owners import OwnerSet

router = APIRouter()

# fastapi-offline is there for its copy of Swagger UI.
_FILES = StaticFiles(packages=[("app.api.inspector", "static"), ("fastapi_offline", "static")])
# Not left to `mimetypes`: Windows' registry may call a script plain text, which no browser runs.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Trusted types make the browser refuse any string that is set as markup.
_INSPECTOR_POLICY = f"{_POLICY}; img-src 'self'; require-trusted-types-for 'script'"
# Swagger UI has icons in its style sheet, and renders descriptions as markup.
_DOCS_POLICY = f"{_POLICY}; img-src 'self' data:"


@router.get("/", include_in_schema=False)
async def get_inspector(request: Request) -> Response:
    return await _serve("index.html", request, _INSPECTOR_POLICY)


class Allowed(BaseModel):
    readable: OwnerSet
    writable: OwnerSet
    manages_keys: bool


@router.get("/inspector/access", include_in_schema=False)
async def get_access(call: Caller) -> Allowed:
    """What the key may do. Unlike the files, it needs one."""
    return Allowed.model_validate(vars(call.access))


@router.get("/docs", include_in_schema=False)
async def get_docs(request: Request) -> Response:
    return await _serve("docs.html", request, _DOCS_POLICY)


@router.get("/static/{path:path}", include_in_schema=False)
async def get_static(path: str, request: Request) -> Response:
    return await _serve(path, request, _INSPECTOR_POLICY)


async def _serve(path: str, request: Request, policy: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(
        {
            "Content-Type": _TYPES.get(PurePath(path).suffix, "application/octet-stream"),
            "Content-Security-Policy": policy,
            "X-Content-Type-Options": "nosniff",
            # Checked at each load, so that an upgrade never mixes old modules with new ones.
            "Cache-Control": "no-cache",
        }
    )
    return response
