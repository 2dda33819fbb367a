/** Most drivers send a text with parameters as the unnamed statement, again each time. This spares parsing it again. */
import { LRUCache } from 'lru-cache';
import type { StatementContext } from '../../statements/context.ts';
import { isQuery } from '../../statements/kinds.ts';
import type { Prepared } from '../../statements/prepared.ts';
import type { SqlType } from '../../types/sql-type.ts';

const MAX_TEXT_CHARACTERS = 8192;
const MAX_STATEMENTS = 64;

type Declared = readonly (SqlType | undefined)[];

export class UnnamedStatements {
  private readonly byText = new LRUCache<string, { prepared: Prepared; declared: Declared }>({ max: MAX_STATEMENTS });

  /** A statement that is not current is passed over, since its text may now mean something else or nothing. */
  find(text: string, declared: Declared, context: StatementContext): Prepared | undefined {
    const known = this.byText.get(text);
    if (known?.declared.length !== declared.length || !known.prepared.isCurrent(context)) return undefined;
    return known.declared.every((type, at) => type === declared[at]) ? known.prepared : undefined;
  }

  keep(prepared: Prepared, declared: Declared): void {
    const { source, statement, parameterTypes } = prepared;
    if (source.length <= MAX_TEXT_CHARACTERS && parameterTypes?.length && statement && isQuery(statement.node))
      this.byText.set(source, { prepared, declared });
  }
}
