/** Most drivers send a text with parameters as the unnamed statement, again each time. This spares parsing it again. */
import type { SqlType } from '../../types/sql-type.ts';
import type { NameScope } from '../../statements/name-scope.ts';
import { isQuery, type Prepared } from '../../statements/prepared.ts';

const MAX_TEXT_CHARACTERS = 8192;
const MAX_STATEMENTS = 64;

type Declared = readonly (SqlType | undefined)[];

export class UnnamedStatements {
  private readonly byText = new Map<string, { readonly prepared: Prepared; readonly declared: Declared }>();
  /** That in which they were all bound. In any other, a text may mean something else or nothing. */
  private scope: NameScope | undefined;

  find(text: string, declared: Declared, scope: NameScope): Prepared | undefined {
    const known = scope === this.scope ? this.byText.get(text) : undefined;
    if (known?.declared.length !== declared.length) return undefined;
    return known.declared.every((type, at) => type === declared[at]) ? known.prepared : undefined;
  }

  keep(prepared: Prepared, declared: Declared, scope: NameScope): void {
    const { source, statement, parameterTypes } = prepared;
    if (source.length > MAX_TEXT_CHARACTERS || !parameterTypes?.length || !statement || !isQuery(statement.node))
      return;
    if (scope !== this.scope || this.byText.size >= MAX_STATEMENTS) this.byText.clear();
    this.scope = scope;
    this.byText.set(source, { prepared, declared });
  }
}
