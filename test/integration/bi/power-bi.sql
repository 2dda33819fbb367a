-- Npgsql loads types in one exchange, and knows an array by its receiving function
/* server */ SELECT version() ~ '^PostgreSQL 15\.';
/* types */ SELECT nspname, t.typname, t.oid, t.typnotnull, CASE WHEN proname = 'array_recv' THEN 'a' ELSE t.typtype END AS kind,
  CASE WHEN proname = 'array_recv' THEN t.typelem ELSE coalesce(rngsubtype, 0) END AS element, rngmultitypid
FROM pg_type t
JOIN pg_proc receiver ON receiver.oid = t.typreceive
JOIN pg_namespace s ON s.oid = t.typnamespace
LEFT JOIN pg_range ON rngtypid = t.oid
WHERE t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'plant.every_type'::regclass AND attnum > 0)
ORDER BY CASE WHEN proname = 'array_recv' THEN 1 ELSE 0 END, t.oid;
/* composites */ SELECT typname, attname FROM pg_type JOIN pg_class r ON r.oid = typrelid JOIN pg_attribute ON attrelid = r.oid
WHERE relkind = 'c' ORDER BY 1, attnum;
/* enums */ SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumtypid, enumsortorder;

SHOW integer_datetimes;

-- The navigator
select CHARACTER_SET_NAME from INFORMATION_SCHEMA.CHARACTER_SETS;

DISCARD ALL;

select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.TABLES
where TABLE_SCHEMA not in ('information_schema', 'pg_catalog', 'varve') order by 1, 2;

select COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE, NUMERIC_PRECISION, CHARACTER_MAXIMUM_LENGTH,
  case when DATA_TYPE like '%unsigned%' then DATA_TYPE || '!' else DATA_TYPE end as DATA_TYPE
from INFORMATION_SCHEMA.COLUMNS where TABLE_SCHEMA = 'plant' and TABLE_NAME = 'every_type' order by ORDINAL_POSITION;

select K.CONSTRAINT_SCHEMA || '_' || K.CONSTRAINT_NAME as KEY_NAME, COLUMN_NAME, ORDINAL_POSITION, CONSTRAINT_TYPE
from INFORMATION_SCHEMA.TABLE_CONSTRAINTS C
inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE K on C.CONSTRAINT_SCHEMA = K.CONSTRAINT_SCHEMA and C.CONSTRAINT_NAME = K.CONSTRAINT_NAME
where C.TABLE_SCHEMA <> 'pg_catalog' order by case CONSTRAINT_TYPE when 'PRIMARY KEY' then 0 else 1 end, 1, 3;

select TABLE_NAME, COLUMN_NAME
from (select distinct UNIQUE_CONSTRAINT_SCHEMA, UNIQUE_CONSTRAINT_NAME from INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) R
inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE on CONSTRAINT_SCHEMA = UNIQUE_CONSTRAINT_SCHEMA and CONSTRAINT_NAME = UNIQUE_CONSTRAINT_NAME;

-- Folded queries
select "rows"."device" as "device", sum(cast("rows"."humidity" as decimal)) as "a0", count(1) as "a1",
  count(distinct "rows"."temperature") + max(case when "rows"."temperature" is null then 1 else 0 end) as "a2"
from (select "_".* from "public"."readings" "_" where "_"."at" >= timestamp '2024-04-01 00:00:00' and not "_"."online" is null) "rows"
group by "device" order by "device" limit 1000001;
