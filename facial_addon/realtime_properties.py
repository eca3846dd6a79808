"""The Real Time panel's settings."""

from ..core.transfer.realtime.settings import CompressSettings
from .settings_properties import property_groups

(FACEWRIGHT_PG_CompressSettings,) = property_groups(CompressSettings())
