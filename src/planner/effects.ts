/** Tells which expressions have effects, and which could see the effects of others. */
import { functionByKey } from '../functions/registry.ts';
import type { Expr } from './expr.ts';
import { someExpr } from './traverse.ts';

export function isEffect({ fn }: { readonly fn: string }): boolean {
  return functionByKey(fn).effects === true;
}

export function hasEffects(expr: Expr): boolean {
  return someExpr(expr, (node) => node.kind === 'call' && isEffect(node));
}

/** Whether it matters when the function is called, in a statement where others have effects. */
export function isOrderSensitive({ fn }: { readonly fn: string }): boolean {
  const { effects, needsSession, volatility } = functionByKey(fn);
  return effects === true || needsSession === true || volatility === 'volatile';
}

export function seesEffects(expr: Expr): boolean {
  return someExpr(expr, (node) => node.kind === 'call' && isOrderSensitive(node));
}
