import { invalidText, SqlError, unsupported } from '../../../types/errors.ts';
import { compileRegex } from '../../patterns/regex/regex.ts';
import { pathSyntaxError, tokenize, type Token } from './tokens.ts';
import { METHODS, type ArithmeticOperator, type Expression, type JsonPath, type Predicate, type Step } from './tree.ts';

/** Bounds the depth of the tree, and so the stack that parsing and evaluating it take. */
const MAX_TOKENS = 500;
const COMPARISONS = ['==', '!=', '<>', '<', '<=', '>', '>='] as const;
const ARITHMETIC_LEVELS: readonly (readonly ArithmeticOperator[])[] = [
  ['+', '-'],
  ['*', '/', '%'],
];

/** The flags are XQuery's. */
function regexTest(pattern: string, flags: string): (text: string) => boolean {
  if (/[^ismxq]/.test(flags)) throw new SqlError('42601', 'invalid input syntax for type jsonpath');
  const isLiteral = flags.includes('q');
  if (flags.includes('x') && !isLiteral) throw unsupported('the XQuery "x" flag (expanded regular expressions)');
  const newlines = flags.includes('s') ? (flags.includes('m') ? 'w' : 's') : flags.includes('m') ? 'n' : 'p';
  const regex = compileRegex(pattern, (flags.includes('i') ? 'i' : '') + (isLiteral ? 'q' : newlines));
  return (text) => regex.test(text);
}

function truth(test: Predicate): Expression {
  return { kind: 'truth', test };
}

/** Parentheses may hold either a predicate or a value, so both are parsed as expressions and told apart afterwards. */
class Parser {
  private at = 0;
  private readonly open = { filter: 0, subscript: 0 };

  constructor(private readonly tokens: readonly Token[]) {}

  path(): JsonPath {
    const strict = this.accept('strict', 'lax') === 'strict';
    const expression = this.disjunction();
    this.take('end');
    return { strict, expression };
  }

  private disjunction(): Expression {
    let left = this.conjunction();
    while (this.accept('||'))
      left = truth({ kind: 'or', left: this.predicate(left), right: this.predicate(this.conjunction()) });
    return left;
  }

  private conjunction(): Expression {
    let left = this.comparison();
    while (this.accept('&&'))
      left = truth({ kind: 'and', left: this.predicate(left), right: this.predicate(this.comparison()) });
    return left;
  }

  private comparison(): Expression {
    if (this.accept('!')) return truth({ kind: 'not', test: this.predicate(this.primary()) });
    const left = this.arithmetic();
    const operator = this.accept(...COMPARISONS, 'starts', 'like_regex', 'is');
    switch (operator) {
      case undefined:
        return left;
      case 'is':
        this.expect('unknown');
        return truth({ kind: 'isUnknown', test: this.predicate(left) });
      case 'starts':
        this.expect('with');
        if (this.token.kind !== 'string' && this.token.kind !== 'variable') throw pathSyntaxError(this.token);
        return truth({ kind: 'startsWith', left: this.value(left), right: this.primary() });
      case 'like_regex': {
        const test = regexTest(this.take('string'), this.accept('flag') ? this.take('string') : '');
        return truth({ kind: 'matches', input: this.value(left), test });
      }
      default: {
        const right = this.value(this.arithmetic());
        return truth({ kind: 'compare', operator: operator === '<>' ? '!=' : operator, left: this.value(left), right });
      }
    }
  }

  private arithmetic(level = 0): Expression {
    if (level === ARITHMETIC_LEVELS.length) return this.signed();
    let left = this.arithmetic(level + 1);
    for (let operator; (operator = this.accept(...ARITHMETIC_LEVELS[level]));)
      left = { kind: 'arithmetic', operator, left: this.value(left), right: this.value(this.arithmetic(level + 1)) };
    return left;
  }

  private signed(): Expression {
    const operator = this.accept('+', '-');
    if (operator) return { kind: 'sign', operator, input: this.value(this.signed()) };
    const input = this.primary();
    const steps: Step[] = [];
    for (let opener; (opener = this.accept('.', '[', '?'));)
      steps.push(opener === '.' ? this.member() : opener === '[' ? this.subscripts() : this.filter());
    return steps.length === 0 ? input : { kind: 'steps', input, steps };
  }

  private primary(): Expression {
    if (this.token.kind === 'string') return { kind: 'literal', jsonb: JSON.stringify(this.take('string')) };
    if (this.token.kind === 'number') return { kind: 'literal', jsonb: this.take('number') };
    if (this.token.kind === 'variable') return { kind: 'variable', name: this.take('variable') };
    const word = this.expect('$', '@', '(', 'last', 'exists', 'true', 'false', 'null');
    switch (word) {
      case '$':
        return { kind: 'root' };
      case '@':
        if (this.open.filter === 0) throw new SqlError('42601', '@ is not allowed in root expressions');
        return { kind: 'current' };
      case 'last':
        if (this.open.subscript === 0) throw new SqlError('42601', 'LAST is allowed only in array subscripts');
        return { kind: 'last' };
      case '(':
        return this.untilParenthesis();
      case 'exists':
        this.expect('(');
        return truth({ kind: 'exists', input: this.value(this.untilParenthesis()) });
      default:
        return { kind: 'literal', jsonb: word };
    }
  }

  private member(): Step {
    if (this.accept('*')) return { kind: 'anyKey' };
    if (this.accept('**')) return this.descendants();
    if (this.token.kind === 'string') return { kind: 'key', key: this.take('string') };
    const key = this.take('word');
    if (!this.accept('(')) return { kind: 'key', key };
    if (key.toLowerCase() === 'datetime') throw unsupported('the jsonpath method .datetime()');
    const method = METHODS.find((name) => name === key.toLowerCase());
    if (!method) throw pathSyntaxError(this.tokens[this.at - 1]);
    this.expect(')');
    return { kind: 'method', method };
  }

  private descendants(): Step {
    if (!this.accept('{')) return { kind: 'descendants', from: 0, to: Infinity };
    const depth = (): number => (this.accept('last') ? Infinity : Number(this.take('number')));
    const from = depth();
    const to = this.accept('to') ? depth() : from;
    this.expect('}');
    return { kind: 'descendants', from, to };
  }

  private subscripts(): Step {
    if (this.accept('*')) {
      this.expect(']');
      return { kind: 'anyElement' };
    }
    const ranges: [Expression, Expression][] = [];
    this.open.subscript++;
    do {
      const from = this.value(this.arithmetic());
      ranges.push([from, this.accept('to') ? this.value(this.arithmetic()) : from]);
    } while (this.expect(',', ']') === ',');
    this.open.subscript--;
    return { kind: 'elements', ranges };
  }

  private filter(): Step {
    this.expect('(');
    this.open.filter++;
    const test = this.predicate(this.untilParenthesis());
    this.open.filter--;
    return { kind: 'filter', test };
  }

  private untilParenthesis(): Expression {
    const inner = this.disjunction();
    this.expect(')');
    return inner;
  }

  private predicate(expression: Expression): Predicate {
    if (expression.kind !== 'truth') throw pathSyntaxError(this.token);
    return expression.test;
  }

  private value(expression: Expression): Expression {
    if (expression.kind === 'truth') throw pathSyntaxError(this.token);
    return expression;
  }

  private get token(): Token {
    return this.tokens[this.at];
  }

  private accept<Text extends string>(...choices: readonly Text[]): Text | undefined {
    const { kind, text } = this.token;
    const found =
      kind === 'symbol' || kind === 'word' ? choices.find((choice) => choice === text.toLowerCase()) : undefined;
    if (found) this.at++;
    return found;
  }

  private expect<Text extends string>(...choices: readonly Text[]): Text {
    const found = this.accept(...choices);
    if (!found) throw pathSyntaxError(this.token);
    return found;
  }

  private take(kind: Token['kind']): string {
    if (this.token.kind !== kind) throw pathSyntaxError(this.token);
    return this.tokens[this.at++].text;
  }
}

export function parsePath(text: string): JsonPath {
  const tokens = tokenize(text);
  if (tokens.length === 1) throw invalidText('jsonpath', text);
  if (tokens.length > MAX_TOKENS) throw new SqlError('54001', `a jsonpath may have at most ${MAX_TOKENS} tokens`);
  return new Parser(tokens).path();
}
