/** An immutable snapshot of every schema object on the server. */
import { constraintsOfTable } from './constraints.ts';
import { LayeredMap } from './layered-map.ts';
import type {
  CatalogChange,
  CatalogObject,
  Database,
  Extension,
  Index,
  Relation,
  Role,
  RollupView,
  Routine,
  Schema,
  Subscription,
  Table,
} from './objects.ts';
import { standInFor } from './rollup-indexes.ts';
import { TrackedMap, type CatalogReads } from './reads.ts';

type Kind = CatalogObject['kind'];
export type ObjectOf<K extends Kind> = Extract<CatalogObject, { kind: K }>;

export interface TableIndex {
  readonly table: Table;
  readonly index: Index;
}

type Search<Found> = (catalog: Catalog) => readonly Found[];

const RELATION_KINDS: readonly Kind[] = ['table', 'view', 'sequence', 'system'];

function nameKey(kind: Kind | 'index', parent: number, name: string): string {
  return `${RELATION_KINDS.includes(kind as Kind) ? 'relation' : kind} ${parent} ${name}`;
}

function indexedTable(object: CatalogObject | undefined): Table | undefined {
  if (object?.kind === 'view' && object.rollup?.indexes) return standInFor(object as RollupView);
  return object?.kind === 'table' ? object : undefined;
}

/** Besides its own name, a table is found by the names of its indexes and constraints, and by their OIDs. */
function nameKeys(given: CatalogObject): string[] {
  if (given.kind === 'routine') return [];
  const own = nameKey(given.kind, given.parent, given.name);
  const object = indexedTable(given);
  if (!object) return [own];
  const parts = [...object.indexes, ...constraintsOfTable(object)];
  return [
    own,
    ...object.indexes.map(({ name }) => nameKey('index', object.parent, name)),
    ...parts.map(({ oid }) => `part ${oid}`),
  ];
}

export class Catalog {
  private constructor(
    private readonly builtIn: ReadonlySet<CatalogObject>,
    private readonly byOid: LayeredMap<number, CatalogObject>,
    private readonly byName: LayeredMap<string, CatalogObject>,
    /** Many routines may have one name. These are those of all schemas. */
    private readonly routines: LayeredMap<string, readonly Routine[]>,
    private readonly noteSearch?: <Found>(search: Search<Found>) => readonly Found[],
  ) {}

  /** Built-in objects are never stored. A built-in schema or extension has parent 0 and is in every database. */
  static of(builtIn: readonly CatalogObject[]): Catalog {
    return new Catalog(new Set(builtIn), new LayeredMap(), new LayeredMap(), new LayeredMap()).apply(
      builtIn.map((put) => ({ put })),
    );
  }

  apply(changes: readonly CatalogChange[]): Catalog {
    if (changes.length === 0) return this;
    const oids = new Map<number, CatalogObject | undefined>();
    for (const change of changes) {
      if ('put' in change) oids.set(change.put.oid, change.put);
      else oids.set(change.drop, undefined);
    }
    const names = new Map<string, CatalogObject | undefined>();
    for (const oid of oids.keys()) {
      const old = this.byOid.get(oid);
      for (const key of old ? nameKeys(old) : []) if (this.byName.get(key) === old) names.set(key, undefined);
    }
    for (const object of oids.values()) for (const key of object ? nameKeys(object) : []) names.set(key, object);
    return new Catalog(this.builtIn, this.byOid.with(oids), this.byName.with(names), this.routinesAfter(oids));
  }

  private routinesAfter(
    changed: ReadonlyMap<number, CatalogObject | undefined>,
  ): LayeredMap<string, readonly Routine[]> {
    const lists = new Map<string, readonly Routine[]>();
    const listOf = (name: string): readonly Routine[] => lists.get(name) ?? this.routines.get(name) ?? [];
    for (const [oid, object] of changed) {
      const old = this.getAs('routine', oid);
      if (old)
        lists.set(
          old.name,
          listOf(old.name).filter((other) => other !== old),
        );
      if (object?.kind === 'routine') lists.set(object.name, [...listOf(object.name), object]);
    }
    if (lists.size === 0) return this.routines;
    return this.routines.with(new Map([...lists].map(([name, list]) => [name, list.length > 0 ? list : undefined])));
  }

  track(): CatalogReads {
    const [byOid, byName] = [new TrackedMap(this.byOid), new TrackedMap(this.byName)];
    const searches: ((other: Catalog) => boolean)[] = [];
    const noteSearch = <Found>(search: Search<Found>): readonly Found[] => {
      const found = search(this);
      const isSame = (again: readonly Found[]): boolean =>
        again.length === found.length && again.every((object, at) => object === found[at]);
      searches.push((other) => isSame(search(other)));
      return found;
    };
    return {
      catalog: new Catalog(this.builtIn, byOid, byName, this.routines, noteSearch),
      holdIn: (other) =>
        byOid.holdsIn(other.byOid) && byName.holdsIn(other.byName) && searches.every((holds) => holds(other)),
    };
  }

  /** Runs a search through many objects. Tracked work then depends on those that it found, and not on all. */
  search<Found extends CatalogObject>(search: Search<Found>): readonly Found[] {
    return this.noteSearch ? this.noteSearch(search) : search(this);
  }

  isBuiltIn(object: CatalogObject): boolean {
    return this.builtIn.has(object);
  }

  /** What a checkpoint must keep. */
  stored(): CatalogObject[] {
    return this.byOid.values().filter((object) => !this.builtIn.has(object));
  }

  get(oid: number): CatalogObject | undefined {
    return this.byOid.get(oid);
  }

  getAs<K extends Kind>(kind: K, oid: number): ObjectOf<K> | undefined {
    const object = this.byOid.get(oid);
    return object?.kind === kind ? (object as ObjectOf<K>) : undefined;
  }

  all<K extends Kind>(kind: K): ObjectOf<K>[] {
    return this.byOid.values().filter((object): object is ObjectOf<K> => object.kind === kind);
  }

  children(parent: number): CatalogObject[] {
    return this.byOid.values().filter((object) => object.parent === parent);
  }

  role(name: string): Role | undefined {
    return this.byName.get(nameKey('role', 0, name)) as Role | undefined;
  }

  database(name: string): Database | undefined {
    return this.byName.get(nameKey('database', 0, name)) as Database | undefined;
  }

  schema(database: number, name: string): Schema | undefined {
    return (this.byName.get(nameKey('schema', 0, name)) ?? this.byName.get(nameKey('schema', database, name))) as
      Schema | undefined;
  }

  extension(database: number, name: string): Extension | undefined {
    return (this.byName.get(nameKey('extension', 0, name)) ?? this.byName.get(nameKey('extension', database, name))) as
      Extension | undefined;
  }

  subscription(database: number, name: string): Subscription | undefined {
    return this.byName.get(nameKey('subscription', database, name)) as Subscription | undefined;
  }

  /** Returns the routines of that name in every schema and database. */
  routinesNamed(name: string): readonly Routine[] {
    return this.search((catalog) => catalog.routines.get(name) ?? []);
  }

  relation(schema: number, name: string): Relation | undefined {
    return this.byName.get(nameKey('table', schema, name)) as Relation | undefined;
  }

  relationByOid(oid: number): Relation | undefined {
    const object = this.byOid.get(oid);
    return object && RELATION_KINDS.includes(object.kind) ? (object as Relation) : undefined;
  }

  /** The table that has an index or constraint of this OID. */
  tableOfPart(oid: number): Table | undefined {
    return indexedTable(this.byName.get(`part ${oid}`));
  }

  indexByOid(oid: number): TableIndex | undefined {
    const table = this.tableOfPart(oid);
    const index = table?.indexes.find((candidate) => candidate.oid === oid);
    return table && index && { table, index };
  }

  /** Indexes share a schema's names with its relations. */
  index(schema: number, name: string): TableIndex | undefined {
    const table = indexedTable(this.byName.get(nameKey('index', schema, name)));
    return table && { table, index: table.indexes.find((index) => index.name === name)! };
  }
}
