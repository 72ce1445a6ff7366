"""Counts over time."""

from fastapi import APIRouter

router = APIRouter()
