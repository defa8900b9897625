"""The invented code base of the sample session: 40 models in ten packages, for SQLAlchemy 1.4 and for 2.0."""

import random
import re
from dataclasses import dataclass

PACKAGES = {
    "accounts": "Customer Address Consent LoginAttempt",
    "catalog": "Product Variant ProductImage PriceRule",
    "inventory": "Warehouse StockLevel StockMove Reservation",
    "orders": "SalesOrder OrderLine OrderNote GiftWrap",
    "billing": "Invoice InvoiceLine Payment CreditNote",
    "shipping": "Shipment Parcel TrackingEvent CustomsForm",
    "returns": "ReturnCase ReturnItem Inspection Refund",
    "suppliers": "Supplier Contract PurchaseOrder Delivery",
    "marketing": "Campaign Coupon Audience Mailing",
    "support": "Ticket TicketReply Escalation SurveyAnswer",
}
# The Python type, the column type, and names of columns that have them.
COLUMN_KINDS = [
    ("str", "String(64)", "external_ref source_system region_code channel batch_label locale owner_team"),
    ("str", "Text", "description internal_note audit_comment"),
    ("int", "Integer", "revision priority retry_count sort_order quantity"),
    ("Decimal", "Numeric(12, 2)", "net_amount tax_amount unit_cost weight_kg"),
    ("bool", "Boolean", "is_archived is_locked needs_review is_imported"),
    ("datetime", "DateTime(timezone=True)", "updated_at approved_at expires_at synced_at closed_at"),
]
COLUMNS_PER_MODEL = 18
TYPES = "Boolean, DateTime, ForeignKey, Integer, Numeric, String, Text"
MODEL_IMPORTS = (
    f"from sqlalchemy import Column, {TYPES}\nfrom sqlalchemy.orm import relationship",
    "from datetime import datetime\nfrom decimal import Decimal\n\n"
    f"from sqlalchemy import {TYPES}\nfrom sqlalchemy.orm import Mapped, mapped_column, relationship",
)
QUERY_IMPORTS = ("from sqlalchemy import func, select", "from sqlalchemy import delete, func, select, text, update")
# A function's first line, and its body in each version.
QUERIES = [
    ("get_{one}(session, {one}_id)", "return session.query({M}).get({one}_id)", "return session.get({M}, {one}_id)"),
    (
        "find_{one}(session, code)",
        "return session.query({M}).filter_by(code=code).one_or_none()",
        "return session.scalars(select({M}).filter_by(code=code)).one_or_none()",
    ),
    (
        "newest_{table}(session, limit=50)",
        "return session.query({M}).order_by({M}.created_at.desc()).limit(limit).all()",
        "return session.scalars(select({M}).order_by({M}.created_at.desc()).limit(limit)).all()",
    ),
    (
        "count_{table}(session, status)",
        "return session.query({M}).filter({M}.status == status).count()",
        "return session.scalar(select(func.count({M}.id)).where({M}.status == status))",
    ),
    (
        "close_{table}(session, ids)",
        'session.query({M}).filter({M}.id.in_(ids)).update({{"status": "closed"}})',
        'session.execute(update({M}).where({M}.id.in_(ids)).values(status="closed"))',
    ),
    (
        "purge_{table}(session, before)",
        "session.query({M}).filter({M}.created_at < before).delete()",
        "session.execute(delete({M}).where({M}.created_at < before))",
    ),
    (
        "oldest_{one}(session)",
        "return session.query({M}).order_by({M}.created_at).first()",
        "return session.scalar(select({M}).order_by({M}.created_at).limit(1))",
    ),
    (
        "{one}_codes(session)",
        "return [code for (code,) in session.query({M}.code)]",
        "return session.scalars(select({M}.code)).all()",
    ),
    (
        "{table}_by_status(session)",
        "return session.query({M}.status, func.count()).group_by({M}.status).all()",
        "return session.execute(select({M}.status, func.count()).group_by({M}.status)).all()",
    ),
]
# What the test of each query does with `row`, the one open row that the factory made.
CHECKS = [
    "assert queries.{name}(session, row.id) is row",
    "assert queries.{name}(session, row.code) is row",
    "assert queries.{name}(session) == [row]",
    'assert queries.{name}(session, "open") == 1',
    'queries.{name}(session, [row.id])\n    assert row.status == "closed"',
    "queries.{name}(session, TOMORROW)\n    assert row not in session",
    "assert queries.{name}(session) is row",
    "assert queries.{name}(session) == [row.code]",
    'assert queries.{name}(session) == [("open", 1)]',
]


def snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


@dataclass(frozen=True)
class Model:
    name: str
    package: str

    @property
    def table(self) -> str:
        return re.sub(r"(?<=[^aeiou])ys$", "ies", snake(self.name) + "s").replace("sss", "sses")

    @property
    def words(self) -> dict[str, str]:
        return {"M": self.name, "one": snake(self.name), "table": self.table}

    def columns(self) -> list[tuple[str, str, str, bool]]:
        """Name, Python type, column type and whether it may be null."""
        # Only `random()` is promised to give the same numbers in every version of Python.
        chance = random.Random(self.name).random
        choices = [(name, hint, kind) for hint, kind, names in COLUMN_KINDS for name in names.split()]
        chosen = sorted(choices, key=lambda _: chance())[:COLUMNS_PER_MODEL]
        common = [("code", "str", "String(32)"), ("status", "str", "String(16)")]
        common.append(("created_at", "datetime", "DateTime(timezone=True)"))
        return [(*column, False) for column in common] + [(*column, chance() < 0.6) for column in chosen]

    def fields(self, modern: bool) -> str:
        parent, *children = models(self.package)
        lines = [_field("id", "int", "Integer, primary_key=True", modern)]
        for name, hint, kind, nullable in self.columns():
            arguments = kind if modern or nullable else f"{kind}, nullable=False"
            lines.append(_field(name, f"{hint} | None" if nullable else hint, arguments, modern))
        if self == parent:
            links = [(child.table, f'list["{child.name}"]', child.name, snake(self.name)) for child in children]
        else:
            lines.append(_field(f"{snake(parent.name)}_id", "int | None", f'ForeignKey("{parent.table}.id")', modern))
            links = [(snake(parent.name), f'"{parent.name} | None"', parent.name, self.table)]
        for name, hint, target, back in links:
            start = f"{name}: Mapped[{hint}] = relationship(" if modern else f'{name} = relationship("{target}", '
            lines.append(f'{start}back_populates="{back}")')
        return "\n".join(f"    {line}" for line in lines)

    def source(self) -> str:
        return (
            f'class {self.name}(Base):\n    """A row of `{self.table}`, owned by the {self.package} team."""\n\n'
            f'    __tablename__ = "{self.table}"\n\n{self.fields(modern=False)}\n\n'
            f'    def __repr__(self):\n        return f"<{self.name} {{self.code}} ({{self.status}})>"'
        )

    def queries(self, modern: bool) -> str:
        functions = (f"def {head}:\n    {new if modern else old}" for head, old, new in QUERIES)
        return "\n\n\n".join(functions).format(**self.words)

    def query_names(self) -> list[str]:
        return [head.partition("(")[0].format(**self.words) for head, _, _ in QUERIES]

    def tests(self) -> list[str]:
        queries = [f"tests/{self.package}/test_queries.py::test_{name}" for name in self.query_names()]
        checks = ("round_trip", "required_columns", "relationships", "matches_schema")
        return [f"tests/{self.package}/test_models.py::test_{check}[{self.name}]" for check in checks] + queries


def _field(name: str, hint: str, arguments: str, modern: bool) -> str:
    return f"{name}: Mapped[{hint}] = mapped_column({arguments})" if modern else f"{name} = Column({arguments})"


def models(package: str) -> list[Model]:
    return [Model(name, package) for name in PACKAGES[package].split()]


def models_file(package: str) -> str:
    head = f'"""Tables of the {package} package."""\n\n{MODEL_IMPORTS[0]}\n\nfrom shop.db import Base'
    return "\n\n\n".join([head, *(model.source() for model in models(package))]) + "\n"


def queries_file(package: str, summary_body: str) -> str:
    names = ", ".join(sorted(PACKAGES[package].split()))
    head = (
        f'"""Queries of the {package} package. Callers own the session and commit it."""\n\n{QUERY_IMPORTS[0]}\n'
        f"from sqlalchemy.orm import joinedload\n\nfrom shop.{package}.models import {names}"
    )
    summary = f"def {package}_summary(session):\n    {summary_body}"
    return "\n\n\n".join([head, *(model.queries(modern=False) for model in models(package)), summary]) + "\n"


def tests_file(package: str) -> str:
    head = f"from shop.{package} import queries\nfrom tests.clock import TOMORROW"
    tests = [
        f'def test_{name}(session, make):\n    row = make("{model.name}")\n    {check.format(name=name)}'
        for model in models(package)
        for name, check in zip(model.query_names(), CHECKS, strict=True)
    ]
    summary = f"def test_{package}_summary(session, seeded):\n    assert queries.{package}_summary(session)"
    return "\n\n\n".join([head, *tests, summary]) + "\n"
