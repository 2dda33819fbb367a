"""Prints what SQLAlchemy reflects of the sample schema."""
import sqlalchemy
from sqlalchemy.schema import CreateTable

engine = sqlalchemy.create_engine("postgresql+psycopg2://")
inspector = sqlalchemy.inspect(engine)
print(inspector.default_schema_name, inspector.get_enums("*"))
for schema in ("public", "plant", "Sales Team"):
    print(schema in inspector.get_schema_names(), inspector.get_foreign_table_names(schema))
    print(sorted(inspector.get_sequence_names(schema)), inspector.has_table("every_type", schema))
    views = inspector.get_view_names(schema)
    print([bool(inspector.get_view_definition(view, schema)) for view in views])
    for table in sorted(inspector.get_table_names(schema) + views):
        for aspect in ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints",
                       "check_constraints", "table_comment"):
            print(table, aspect, getattr(inspector, f"get_{aspect}")(table, schema))
        print(CreateTable(sqlalchemy.Table(table, sqlalchemy.MetaData(), schema=schema, autoload_with=engine)).compile(engine))
