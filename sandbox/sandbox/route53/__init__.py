"""Route 53, from AWS's API model: hosted zones, their VPCs and their records. Every change is in sync at once."""

from . import records, zones

#: Importing these is what installs their operations.
OPERATIONS = (records, zones)
