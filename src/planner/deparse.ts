/** Prints expressions as `pg_get_expr` does. Unless it holds a subquery, the text binds back to the same expression. */
import { storedCallName } from '../catalog/routines.ts';
import { functionByKey } from '../functions/registry.ts';
import type { FormatContext } from '../types/format-context.ts';
import { textFormatter } from '../types/forms.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { formatType } from '../types/modifiers.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { SqlArray } from '../types/value.ts';
import type { Call, Cast, ColumnRef, Compare, Constant, Expr, Quantified } from './expr.ts';

/** PostgreSQL compares any two types of one family without a cast. */
const FAMILIES = [
  ['int2', 'int4', 'int8'],
  ['float4', 'float8'],
  ['date', 'timestamp', 'timestamptz'],
];
const SPELLINGS: Partial<Record<Compare['operator'], string>> = {
  distinct: 'IS DISTINCT FROM',
  notDistinct: 'IS NOT DISTINCT FROM',
};
const CLOCK_KEYWORDS: Partial<Record<SqlType['name'], string>> = {
  date: 'CURRENT_DATE',
  time: 'LOCALTIME',
  timestamp: 'LOCALTIMESTAMP',
  timestamptz: 'CURRENT_TIMESTAMP',
};
const KEYWORD_FUNCTIONS = ['current_user', 'session_user'];
const OMITTED_BOUNDS = [-0x80000000, 0x7fffffff];

function isImplicitCast(expr: Expr): expr is Cast {
  return expr.kind === 'cast' && !expr.explicit;
}

function widens(expr: Expr): expr is Cast {
  return (
    isImplicitCast(expr) &&
    FAMILIES.some((family) => family.includes(expr.type.name) && family.includes(expr.args[0].type.name))
  );
}

class Deparser {
  constructor(
    /** Gives the text to print, quoted as needed. */
    private readonly nameOfColumn: (column: ColumnRef) => string,
    private readonly format: FormatContext,
  ) {}

  print(expr: Expr): string {
    switch (expr.kind) {
      case 'column':
        return this.nameOfColumn(expr);
      case 'constant':
        return this.constant(expr);
      case 'parameter':
        return `$${expr.index + 1}`;
      case 'call':
        return this.call(expr);
      case 'cast':
        return this.cast(expr);
      case 'compare':
        return this.compare(expr);
      case 'quantified':
        return this.quantified(expr);
      case 'field':
        return `(${this.print(expr.args[0])}).${quoteIdent(expr.args[0].type.fields![expr.index].name)}`;
      case 'subquery':
        return '(SubPlan)';
      case 'and':
      case 'or':
        return `(${this.list(expr.args, ` ${expr.kind.toUpperCase()} `)})`;
      case 'not': {
        const [arg] = expr.args;
        return arg.kind === 'isNull' ? `(${this.print(arg.args[0])} IS NOT NULL)` : `(NOT ${this.print(arg)})`;
      }
      case 'isNull':
        return `(${this.print(expr.args[0])} IS NULL)`;
      case 'case':
        return this.conditional(expr.args);
      case 'array':
        return `ARRAY[${this.list(expr.args)}]${expr.args.length === 0 ? `::${formatType(expr.type)}` : ''}`;
      case 'coalesce':
      case 'greatest':
      case 'least':
      case 'row':
        return `${expr.kind.toUpperCase()}(${this.list(expr.args)})`;
    }
  }

  private list(exprs: readonly Expr[], separator = ', '): string {
    return exprs.map((expr) => this.print(expr)).join(separator);
  }

  private constant({ type, value }: Constant): string {
    if (value === null) return `NULL::${formatType(type)}`;
    if (type.name === 'bool') return String(value);
    const text = textFormatter(type, this.format)(value);
    const readsBack =
      type.name === 'int4' ? !text.startsWith('-') : type.name === 'numeric' && type.typmod < 0 && /^\d+\./.test(text);
    return readsBack ? text : `'${text.replaceAll("'", "''")}'::${formatType(type)}`;
  }

  private cast({ type, explicit, args: [arg] }: Cast): string {
    const keyword =
      explicit && arg.kind === 'call' && arg.fn === 'now()' && type.typmod < 0 && CLOCK_KEYWORDS[type.name];
    if (keyword) return keyword;
    const inner = this.print(arg);
    // A literal that only gains a modifier needs one label.
    const label =
      arg.kind === 'constant' && arg.type.name === type.name && type.name !== 'array' && arg.type.typmod < 0;
    return `${label ? inner.replace(/::[^']*$/, '') : `(${inner})`}::${formatType(type)}`;
  }

  private comparand(expr: Expr): string {
    if (expr.type.name === 'varchar') return `(${this.print(expr)})::text`;
    return this.print(widens(expr) ? expr.args[0] : expr);
  }

  private compare({ operator, args: [left, right] }: Compare): string {
    if (SPELLINGS[operator] && right.kind === 'constant' && typeof right.value === 'boolean') {
      return `(${this.print(left)} IS ${operator === 'distinct' ? 'NOT ' : ''}${right.value ? 'TRUE' : 'FALSE'})`;
    }
    return `(${this.comparand(left)} ${SPELLINGS[operator] ?? operator} ${this.comparand(right)})`;
  }

  private quantified({ operator, all, args: [left, array] }: Quantified): string {
    const symbol = typeof operator === 'string' ? operator : functionByKey(operator.fn).name;
    const value = array.kind === 'constant' ? (array.value as SqlArray | null) : null;
    const items =
      value?.lengths.length === 1 &&
      value.items.map((item): Expr => ({ kind: 'constant', type: array.type.element!, value: item }));
    const list = items ? `ARRAY[${this.list(items)}]` : this.print(array);
    const compared = array.type.element!.name === 'varchar' ? `(${list})::text[]` : list;
    return `(${this.comparand(left)} ${symbol} ${all ? 'ALL' : 'ANY'} (${compared}))`;
  }

  private conditional(args: readonly Expr[]): string {
    let text = 'CASE';
    for (let index = 0; index + 1 < args.length; index += 2)
      text += ` WHEN ${this.print(args[index])} THEN ${this.print(args[index + 1])}`;
    return `${text} ELSE ${this.print(args.at(-1)!)} END`;
  }

  private subscripts([array, ...indices]: readonly Expr[], sliced: boolean): string {
    const steps = indices.map((index, position) => {
      if (!sliced) return `[${this.print(index)}]`;
      const bound = index.kind === 'constant' && index.value === OMITTED_BOUNDS[position % 2] ? '' : this.print(index);
      return position % 2 === 0 ? `[${bound}:` : `${bound}]`;
    });
    return (array.kind === 'column' ? this.print(array) : `(${this.print(array)})`) + steps.join('');
  }

  private call({ fn, args }: Call): string {
    const { name, schema = 'pg_catalog', routine } = functionByKey(fn);
    if (routine) return `"${storedCallName(routine)}"(${this.list(args)})`;
    if (!/^\w/.test(name))
      return args.length === 1 ? `(${name} ${this.print(args[0])})` : `(${this.list(args, ` ${name} `)})`;
    if (name === 'array_subscript' || name === 'array_slice') return this.subscripts(args, name === 'array_slice');
    if (KEYWORD_FUNCTIONS.includes(name)) return name.toUpperCase();
    const [field, source] = args;
    if (name === 'extract' && field.kind === 'constant' && /^[a-z]+$/.test(String(field.value))) {
      return `EXTRACT(${field.value as string} FROM ${this.print(source)})`;
    }
    return `${schema === 'pg_catalog' ? '' : `${quoteIdent(schema)}.`}${quoteIdent(name)}(${this.list(args)})`;
  }
}

/** The cast by which a whole expression is assigned to a column is left out, since binding it again restores that. */
export function deparseExpr(expr: Expr, nameOfColumn: (column: ColumnRef) => string, format: FormatContext): string {
  return new Deparser(nameOfColumn, format).print(isImplicitCast(expr) ? expr.args[0] : expr);
}
