"""Annotating one picture."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, HTTPException, Request
from starlette.datastructures import UploadFile

from dave.api.service import Served
from dave.pipeline.picture import annotate_picture
from dave.schema.event import AnnotatedPicture
from dave_models.pictures import PictureError, decode_picture

router = APIRouter(prefix="/v1", tags=["pictures"])

_ONE_AT_A_TIME = ThreadPoolExecutor(1)
"""Bounds the memory and the CPU that pictures can take from the cameras."""
_BINARY = {"type": "string", "format": "binary"}
_BODIES = {
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}},
    "image/*": {"schema": _BINARY},
}


async def _uploaded(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/"):
        return await request.body()
    async with request.form(max_files=1) as form:
        return b"".join([await part.read() for part in form.values() if isinstance(part, UploadFile)])


@router.post("/annotate", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def annotate(service: Served, request: Request) -> AnnotatedPicture:
    """The vehicles in a picture, sent as the body or as a form's file. Nothing is stored."""
    if not (data := await _uploaded(request)):
        raise HTTPException(422, "send a picture, as the body or as a form's file")
    try:
        return await asyncio.get_running_loop().run_in_executor(
            _ONE_AT_A_TIME, lambda: annotate_picture(decode_picture(data), models=service.models)
        )
    except PictureError as error:
        raise HTTPException(422, str(error)) from None
