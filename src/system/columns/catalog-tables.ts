import type { Declarations } from './declaration.ts';

/** The tables of pg_catalog. A column without a type is an oid. */
// prettier-ignore
export const CATALOG_TABLES = {
  pg_aggregate: [2600, `aggfnoid:regproc aggkind:char aggnumdirectargs:int2 aggtransfn:regproc aggfinalfn:regproc
    aggcombinefn:regproc aggserialfn:regproc aggdeserialfn:regproc aggmtransfn:regproc aggminvtransfn:regproc
    aggmfinalfn:regproc aggfinalextra:bool aggmfinalextra:bool aggfinalmodify:char aggmfinalmodify:char aggsortop
    aggtranstype aggtransspace:int4 aggmtranstype aggmtransspace:int4 agginitval:text? aggminitval:text?`],
  pg_am: [2601, `oid amname:name amhandler:regproc amtype:char`],
  pg_amop: [2602, `oid amopfamily amoplefttype amoprighttype amopstrategy:int2 amoppurpose:char amopopr amopmethod
    amopsortfamily`],
  pg_amproc: [2603, `oid amprocfamily amproclefttype amprocrighttype amprocnum:int2 amproc:regproc`],
  pg_attrdef: [2604, `oid adrelid adnum:int2 adbin:pg_node_tree`],
  pg_attribute: [1249, `attrelid attname:name atttypid attstattarget:int4 attlen:int2 attnum:int2 attndims:int4 attcacheoff:int4
    atttypmod:int4 attbyval:bool attalign:char attstorage:char attcompression:char attnotnull:bool atthasdef:bool
    atthasmissing:bool attidentity:char attgenerated:char attisdropped:bool attislocal:bool attinhcount:int4
    attcollation attacl:aclitem[]? attoptions:text[]? attfdwoptions:text[]? attmissingval:text[]?`],
  pg_auth_members: [1261, `roleid member grantor admin_option:bool`],
  pg_authid: [1260, `oid rolname:name rolsuper:bool rolinherit:bool rolcreaterole:bool rolcreatedb:bool rolcanlogin:bool
    rolreplication:bool rolbypassrls:bool rolconnlimit:int4 rolpassword:text? rolvaliduntil:timestamptz?`],
  pg_cast: [2605, `oid castsource casttarget castfunc castcontext:char castmethod:char`],
  pg_class: [1259, `oid relname:name relnamespace reltype reloftype relowner relam relfilenode reltablespace relpages:int4
    reltuples:float4 relallvisible:int4 reltoastrelid relhasindex:bool relisshared:bool relpersistence:char
    relkind:char relnatts:int2 relchecks:int2 relhasrules:bool relhastriggers:bool relhassubclass:bool
    relrowsecurity:bool relforcerowsecurity:bool relispopulated:bool relreplident:char relispartition:bool
    relrewrite relfrozenxid:xid relminmxid:xid relacl:aclitem[]? reloptions:text[]? relpartbound:pg_node_tree?`],
  pg_collation: [3456, `oid collname:name collnamespace collowner collprovider:char collisdeterministic:bool collencoding:int4
    collcollate:text? collctype:text? colliculocale:text? collversion:text?`],
  pg_constraint: [2606, `oid conname:name connamespace contype:char condeferrable:bool condeferred:bool convalidated:bool conrelid
    contypid conindid conparentid confrelid confupdtype:char confdeltype:char confmatchtype:char conislocal:bool
    coninhcount:int4 connoinherit:bool conkey:int2[]? confkey:int2[]? conpfeqop:oid[]? conppeqop:oid[]?
    conffeqop:oid[]? confdelsetcols:int2[]? conexclop:oid[]? conbin:pg_node_tree?`],
  pg_conversion: [2607, `oid conname:name connamespace conowner conforencoding:int4 contoencoding:int4 conproc:regproc condefault:bool`],
  pg_database: [1262, `oid datname:name datdba encoding:int4 datlocprovider:char datistemplate:bool datallowconn:bool
    datconnlimit:int4 datfrozenxid:xid datminmxid:xid dattablespace datcollate:text datctype:text
    daticulocale:text? datcollversion:text? datacl:aclitem[]?`],
  pg_db_role_setting: [2964, `setdatabase setrole setconfig:text[]?`],
  pg_default_acl: [826, `oid defaclrole defaclnamespace defaclobjtype:char defaclacl:aclitem[]`],
  pg_depend: [2608, `classid objid objsubid:int4 refclassid refobjid refobjsubid:int4 deptype:char`],
  pg_description: [2609, `objoid classoid objsubid:int4 description:text`],
  pg_enum: [3501, `oid enumtypid enumsortorder:float4 enumlabel:name`],
  pg_event_trigger: [3466, `oid evtname:name evtevent:name evtowner evtfoid evtenabled:char evttags:text[]?`],
  pg_extension: [3079, `oid extname:name extowner extnamespace extrelocatable:bool extversion:text extconfig:oid[]?
    extcondition:text[]?`],
  pg_foreign_data_wrapper: [2328, `oid fdwname:name fdwowner fdwhandler fdwvalidator fdwacl:aclitem[]? fdwoptions:text[]?`],
  pg_foreign_server: [1417, `oid srvname:name srvowner srvfdw srvtype:text? srvversion:text? srvacl:aclitem[]? srvoptions:text[]?`],
  pg_foreign_table: [3118, `ftrelid ftserver ftoptions:text[]?`],
  pg_index: [2610, `indexrelid indrelid indnatts:int2 indnkeyatts:int2 indisunique:bool indnullsnotdistinct:bool
    indisprimary:bool indisexclusion:bool indimmediate:bool indisclustered:bool indisvalid:bool indcheckxmin:bool
    indisready:bool indislive:bool indisreplident:bool indkey:int2vector indcollation:oidvector
    indclass:oidvector indoption:int2vector indexprs:pg_node_tree? indpred:pg_node_tree?`],
  pg_inherits: [2611, `inhrelid inhparent inhseqno:int4 inhdetachpending:bool`],
  pg_init_privs: [3394, `objoid classoid objsubid:int4 privtype:char initprivs:aclitem[]`],
  pg_language: [2612, `oid lanname:name lanowner lanispl:bool lanpltrusted:bool lanplcallfoid laninline lanvalidator
    lanacl:aclitem[]?`],
  pg_largeobject: [2613, `loid pageno:int4 data:bytea`],
  pg_largeobject_metadata: [2995, `oid lomowner lomacl:aclitem[]?`],
  pg_namespace: [2615, `oid nspname:name nspowner nspacl:aclitem[]?`],
  pg_opclass: [2616, `oid opcmethod opcname:name opcnamespace opcowner opcfamily opcintype opcdefault:bool opckeytype`],
  pg_operator: [2617, `oid oprname:name oprnamespace oprowner oprkind:char oprcanmerge:bool oprcanhash:bool oprleft oprright
    oprresult oprcom oprnegate oprcode:regproc oprrest:regproc oprjoin:regproc`],
  pg_opfamily: [2753, `oid opfmethod opfname:name opfnamespace opfowner`],
  pg_parameter_acl: [6243, `oid parname:text paracl:aclitem[]?`],
  pg_partitioned_table: [3350, `partrelid partstrat:char partnatts:int2 partdefid partattrs:int2vector partclass:oidvector
    partcollation:oidvector partexprs:pg_node_tree?`],
  pg_policy: [3256, `oid polname:name polrelid polcmd:char polpermissive:bool polroles:oid[] polqual:pg_node_tree?
    polwithcheck:pg_node_tree?`],
  pg_proc: [1255, `oid proname:name pronamespace proowner prolang procost:float4 prorows:float4 provariadic prosupport:regproc
    prokind:char prosecdef:bool proleakproof:bool proisstrict:bool proretset:bool provolatile:char
    proparallel:char pronargs:int2 pronargdefaults:int2 prorettype proargtypes:oidvector proallargtypes:oid[]?
    proargmodes:char[]? proargnames:text[]? proargdefaults:pg_node_tree? protrftypes:oid[]? prosrc:text
    probin:text? prosqlbody:pg_node_tree? proconfig:text[]? proacl:aclitem[]?`],
  pg_publication: [6104, `oid pubname:name pubowner puballtables:bool pubinsert:bool pubupdate:bool pubdelete:bool pubtruncate:bool
    pubviaroot:bool`],
  pg_publication_namespace: [6237, `oid pnpubid pnnspid`],
  pg_publication_rel: [6106, `oid prpubid prrelid prqual:pg_node_tree? prattrs:int2vector?`],
  pg_range: [3541, `rngtypid rngsubtype rngmultitypid rngcollation rngsubopc rngcanonical:regproc rngsubdiff:regproc`],
  pg_replication_origin: [6000, `roident roname:text`],
  pg_rewrite: [2618, `oid rulename:name ev_class ev_type:char ev_enabled:char is_instead:bool ev_qual:pg_node_tree
    ev_action:pg_node_tree`],
  pg_seclabel: [3596, `objoid classoid objsubid:int4 provider:text label:text`],
  pg_sequence: [2224, `seqrelid seqtypid seqstart:int8 seqincrement:int8 seqmax:int8 seqmin:int8 seqcache:int8 seqcycle:bool`],
  pg_shdepend: [1214, `dbid classid objid objsubid:int4 refclassid refobjid deptype:char`],
  pg_shdescription: [2396, `objoid classoid description:text`],
  pg_shseclabel: [3592, `objoid classoid provider:text label:text`],
  pg_statistic: [2619, `starelid staattnum:int2 stainherit:bool stanullfrac:float4 stawidth:int4 stadistinct:float4
    stakind1:int2 stakind2:int2 stakind3:int2 stakind4:int2 stakind5:int2 staop1 staop2 staop3 staop4 staop5 stacoll1
    stacoll2 stacoll3 stacoll4 stacoll5 stanumbers1:float4[]? stanumbers2:float4[]? stanumbers3:float4[]?
    stanumbers4:float4[]? stanumbers5:float4[]? stavalues1:text[]? stavalues2:text[]? stavalues3:text[]?
    stavalues4:text[]? stavalues5:text[]?`],
  pg_statistic_ext: [3381, `oid stxrelid stxname:name stxnamespace stxowner stxstattarget:int4 stxkeys:int2vector stxkind:char[]
    stxexprs:pg_node_tree?`],
  pg_statistic_ext_data: [3429, `stxoid stxdinherit:bool stxdndistinct:text? stxddependencies:text? stxdmcv:text?
    stxdexpr:text[]?`],
  pg_subscription: [6100, `oid subdbid subskiplsn:text subname:name subowner subenabled:bool subbinary:bool substream:bool
    subtwophasestate:char subdisableonerr:bool subconninfo:text subslotname:name? subsynccommit:text
    subpublications:text[]`],
  pg_subscription_rel: [6102, `srsubid srrelid srsubstate:char srsublsn:text?`],
  pg_tablespace: [1213, `oid spcname:name spcowner spcacl:aclitem[]? spcoptions:text[]?`],
  pg_transform: [3576, `oid trftype trflang trffromsql:regproc trftosql:regproc`],
  pg_trigger: [2620, `oid tgrelid tgparentid tgname:name tgfoid tgtype:int2 tgenabled:char tgisinternal:bool tgconstrrelid
    tgconstrindid tgconstraint tgdeferrable:bool tginitdeferred:bool tgnargs:int2 tgattr:int2vector tgargs:bytea
    tgqual:pg_node_tree? tgoldtable:name? tgnewtable:name?`],
  pg_ts_config: [3602, `oid cfgname:name cfgnamespace cfgowner cfgparser`],
  pg_ts_config_map: [3603, `mapcfg maptokentype:int4 mapseqno:int4 mapdict`],
  pg_ts_dict: [3600, `oid dictname:name dictnamespace dictowner dicttemplate dictinitoption:text?`],
  pg_ts_parser: [3601, `oid prsname:name prsnamespace prsstart:regproc prstoken:regproc prsend:regproc prsheadline:regproc
    prslextype:regproc`],
  pg_ts_template: [3764, `oid tmplname:name tmplnamespace tmplinit:regproc tmpllexize:regproc`],
  pg_type: [1247, `oid typname:name typnamespace typowner typlen:int2 typbyval:bool typtype:char typcategory:char
    typispreferred:bool typisdefined:bool typdelim:char typrelid typsubscript:regproc typelem typarray
    typinput:regproc typoutput:regproc typreceive:regproc typsend:regproc typmodin:regproc typmodout:regproc
    typanalyze:regproc typalign:char typstorage:char typnotnull:bool typbasetype typtypmod:int4 typndims:int4
    typcollation typdefaultbin:pg_node_tree? typdefault:text? typacl:aclitem[]?`],
  pg_user_mapping: [1418, `oid umuser umserver umoptions:text[]?`],
} satisfies Declarations;
