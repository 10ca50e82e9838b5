"""Hindsight's HTTP protocol, translated onto GAM's services. A bank is an owner."""

from fastapi import APIRouter

from app.api.hindsight import not_offered, routes, version

router = APIRouter(tags=["hindsight"])
router.include_router(routes.router)
router.include_router(routes.all_banks)
router.include_router(version.router)
router.include_router(not_offered.router)
