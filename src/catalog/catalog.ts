/** An immutable snapshot of every schema object on the server. */
import type {
  CatalogChange,
  CatalogObject,
  Database,
  Extension,
  Index,
  Relation,
  Role,
  Schema,
  Table,
} from './objects.ts';

type Kind = CatalogObject['kind'];
export type ObjectOf<K extends Kind> = Extract<CatalogObject, { kind: K }>;

export interface TableIndex {
  readonly table: Table;
  readonly index: Index;
}

const RELATION_KINDS: readonly Kind[] = ['table', 'view', 'sequence', 'system'];

function nameKey(kind: Kind | 'index', parent: number, name: string): string {
  return `${RELATION_KINDS.includes(kind as Kind) ? 'relation' : kind} ${parent} ${name}`;
}

function nameKeys(object: CatalogObject): string[] {
  const indexes = object.kind === 'table' ? object.indexes : [];
  return [
    nameKey(object.kind, object.parent, object.name),
    ...indexes.map(({ name }) => nameKey('index', object.parent, name)),
  ];
}

export class Catalog {
  private constructor(
    private readonly builtIn: ReadonlySet<CatalogObject>,
    private readonly byOid: ReadonlyMap<number, CatalogObject>,
    private readonly byName: ReadonlyMap<string, CatalogObject>,
  ) {}

  /** Built-in objects are never stored. A built-in schema has parent 0 and is in every database. */
  static of(builtIn: readonly CatalogObject[]): Catalog {
    return new Catalog(new Set(builtIn), new Map(), new Map()).apply(builtIn.map((put) => ({ put })));
  }

  apply(changes: readonly CatalogChange[]): Catalog {
    if (changes.length === 0) return this;
    const byOid = new Map(this.byOid);
    const byName = new Map(this.byName);
    for (const change of changes) {
      const old = byOid.get('put' in change ? change.put.oid : change.drop);
      for (const key of old ? nameKeys(old) : []) if (byName.get(key) === old) byName.delete(key);
      if ('put' in change) {
        byOid.set(change.put.oid, change.put);
        for (const key of nameKeys(change.put)) byName.set(key, change.put);
      } else {
        byOid.delete(change.drop);
      }
    }
    return new Catalog(this.builtIn, byOid, byName);
  }

  /** What a checkpoint must keep. */
  stored(): CatalogObject[] {
    return [...this.byOid.values()].filter((object) => !this.builtIn.has(object));
  }

  get(oid: number): CatalogObject | undefined {
    return this.byOid.get(oid);
  }

  getAs<K extends Kind>(kind: K, oid: number): ObjectOf<K> | undefined {
    const object = this.byOid.get(oid);
    return object?.kind === kind ? (object as ObjectOf<K>) : undefined;
  }

  all<K extends Kind>(kind: K): ObjectOf<K>[] {
    return [...this.byOid.values()].filter((object): object is ObjectOf<K> => object.kind === kind);
  }

  children(parent: number): CatalogObject[] {
    return [...this.byOid.values()].filter((object) => object.parent === parent);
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
    return this.byName.get(nameKey('extension', database, name)) as Extension | undefined;
  }

  relation(schema: number, name: string): Relation | undefined {
    return this.byName.get(nameKey('table', schema, name)) as Relation | undefined;
  }

  /** Indexes share a schema's names with its relations. */
  index(schema: number, name: string): TableIndex | undefined {
    const table = this.byName.get(nameKey('index', schema, name)) as Table | undefined;
    return table && { table, index: table.indexes.find((index) => index.name === name)! };
  }
}
