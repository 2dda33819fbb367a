/** Infers the types of `$n` from the first place that gives each one a type. */
import { SqlError } from '../../types/errors.ts';
import { withoutModifier } from '../../types/modifiers.ts';
import { sameType, T, typeName, type SqlType } from '../../types/sql-type.ts';
import type { Parameter } from '../expr.ts';

/** The most that the protocol can carry. */
const MAX_PARAMETERS = 65_535;

export class Parameters {
  private readonly types: (SqlType | undefined)[];
  /** References that have no type yet, with their locations. */
  private readonly open = new Map<Parameter, number | undefined>();

  constructor(private readonly declared: readonly (SqlType | undefined)[] | undefined) {
    this.types = (declared ?? []).map((type) => (type?.name === 'unknown' ? undefined : type));
  }

  get count(): number {
    return this.types.length;
  }

  reference(number: number, location: number | undefined): Parameter {
    if (!this.declared || number < 1 || number > MAX_PARAMETERS) {
      const hint = number > MAX_PARAMETERS ? `A statement may have at most ${MAX_PARAMETERS} parameters.` : undefined;
      throw new SqlError('42P02', `there is no parameter $${number}`, { hint, location });
    }
    while (this.types.length < number) this.types.push(undefined);
    const type = this.types[number - 1];
    const parameter: Parameter = { kind: 'parameter', index: number - 1, type: type ?? T.unknown };
    if (!type) this.open.set(parameter, location);
    return parameter;
  }

  resolve(parameter: Parameter, wanted: SqlType): Parameter {
    const type = (this.types[parameter.index] ??= withoutModifier(wanted));
    if (!sameType(type, wanted)) {
      throw new SqlError('42P08', `inconsistent types deduced for parameter $${parameter.index + 1}`, {
        detail: `${typeName(type)} versus ${typeName(wanted)}`,
        location: this.open.get(parameter),
      });
    }
    this.open.delete(parameter);
    return { ...parameter, type };
  }

  finish(): SqlType[] {
    const undetermined = (index: number): string => `could not determine data type of parameter $${index + 1}`;
    for (const [{ index }, location] of this.open) {
      if (this.types[index]) throw new SqlError('42P08', undetermined(index), { location });
    }
    return this.types.map((type, index) => {
      if (!type) throw new SqlError('42P18', undetermined(index));
      return type;
    });
  }
}
