/** What PostgreSQL and TimescaleDB have and Varve does not, so that using it is refused as such and not as a misspelling. */

const TYPES = new Set(
  `bit varbit money timetz xml inet cidr macaddr macaddr8 point line lseg box path polygon circle tsvector tsquery
   jsonpath tid cid xid8 pg_lsn pg_snapshot txid_snapshot cstring regconfig regdictionary regcollation
   int4range int8range numrange tsrange tstzrange daterange int4multirange int8multirange nummultirange tsmultirange
   tstzmultirange datemultirange any anyelement anyarray anynonarray anyenum anyrange anymultirange anycompatiblerange anycompatiblemultirange anycompatiblenonarray trigger internal`.split(
    /\s+/,
  ),
);

/** Most come in families. Those that only take a missing type need no entry, since their argument fails first. */
const FUNCTIONS = [
  /^(pg|txid|lo|ts|range|enum|inet|brin|gin|xpath|has)(_|$)/,
  /^(xml|hash|to_reg)|to_(xml|xmlschema|tsvector|tsquery|ascii)|^jsonb_path_\w+_tz$/,
  /^(current_query|makeaclitem|oidvectortypes|row_security_active|similar_escape)$|^(int[248]|float[48]|text|uuid_)send$/,
  // The functions behind operators.
  /^(int[248]+|float[48]+|numeric_|text|bool|(date|time|timestamp|timestamptz|interval)_)(eq|ne|[lg][te]|pl|mi|add|sub|mul|div|cat|len|like)$/,
  // TimescaleDB and its toolkit.
  /_(policy|chunks?|job)$|^(hypertable|chunks?)_|^set_integer_now_func$/,
  /^(asap_smooth|gp_lttb|timevector|count_min_sketch|(freq|mcv)_agg|(min|max)_n(_by)?)$/,
];

export function isMissingType(name: string): boolean {
  return TYPES.has(name.replace(/^_/, ''));
}

/** Of a name that no function here has. A type's name is also its constructor's. */
export function isMissingFunction(name: string): boolean {
  return TYPES.has(name) || FUNCTIONS.some((family) => family.test(name));
}
