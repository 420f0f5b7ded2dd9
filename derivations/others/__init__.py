"""Numbers that others have published, reproduced with the public interface alone."""

from . import bayesmeta, benjamin, calibration

pages = [calibration.d, benjamin.d, bayesmeta.d]
