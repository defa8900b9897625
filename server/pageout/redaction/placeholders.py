"""What the rest of Pageout uses: placeholders stand for secrets on disk, and give way to them in a live context."""

from pageout.redaction.replacing import redact, redact_field
from pageout.redaction.revealing import Revealer
from pageout.redaction.scanning import PLACEHOLDER

__all__ = ["PLACEHOLDER", "Revealer", "redact", "redact_field"]
