"""Prints what psqlODBC's catalog calls say of the sample schema."""
import os

import pyodbc

TABLES = [("public", "readings"), ("plant", "every_type"), ("plant", "daily"), ("Sales Team", 'Order "Lines"')]

env = os.environ
db = pyodbc.connect(Driver="{PostgreSQL Unicode}", Server=env["PGHOST"], Port=env["PGPORT"], Uid=env["PGUSER"],
                    Pwd=env["PGPASSWORD"], Database=env["PGDATABASE"], UseDeclareFetch=1, Fetch=2, CommLog=0)
cursor = db.cursor()


def show(label, rows):
    print(label)
    for row in rows:
        print(" ", [value for column, value in zip(row.cursor_description, row) if "oid" not in column[0].lower()])


show("tables", (table for table in cursor.tables() if table.table_schem != "varve"))
show("types", cursor.getTypeInfo())
for schema, table in TABLES:
    show("procedures", cursor.procedures(schema=schema))
    show("procedure columns", cursor.procedureColumns(schema=schema))
    for call in (cursor.columns, cursor.primaryKeys, cursor.foreignKeys, cursor.statistics, cursor.rowIdColumns,
                 cursor.rowVerColumns):
        show(call.__name__, call(table=table, schema=schema))
    show("referring keys", cursor.foreignKeys(foreignTable=table, foreignSchema=schema))
    quoted = table.replace('"', '""')
    cursor.execute(f'SELECT * FROM "{schema}"."{quoted}" ORDER BY 1, 2 LIMIT 5')
    print(cursor.description)
    show("rows", cursor)
