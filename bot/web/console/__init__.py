"""The console's pages. Every route of `router` needs a session, and every post needs its form's key."""

from fastapi import APIRouter

router = APIRouter()
