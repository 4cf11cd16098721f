import { createHash } from 'node:crypto';
import {
  CfnResource,
  DefaultTokenResolver,
  aws_ec2 as ec2,
  IFragmentConcatenator,
  Names,
  Reference,
  Stack,
  Stage,
  StringConcat,
  Tokenization,
} from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { isKnownAtSynth, PENDING_VPC_ID } from './private/core';

/** The resources and parameters that `value` refers to. */
export function referencedBy(scope: IConstruct, value: unknown): IConstruct[] {
  const targets: IConstruct[] = [];
  resolveWith(scope, value, new StringConcat(), (target, intrinsic) => {
    targets.push(target);
    return intrinsic;
  });
  return targets;
}

type Visit = (target: IConstruct, intrinsic: unknown) => unknown;

/** Resolves `value` with each reference passed through `visit`, as CDK does to find those between stacks. */
function resolveWith(scope: IConstruct, value: unknown, concat: IFragmentConcatenator, visit: Visit): unknown {
  const resolver = new (class extends DefaultTokenResolver {
    public resolveToken(...args: Parameters<DefaultTokenResolver['resolveToken']>): unknown {
      const [token] = args;
      const resolved = super.resolveToken(...args);
      return Reference.isReference(token) ? visit(token.target, resolved) : resolved;
    }
  })(concat);
  return Tokenization.resolve(value, { scope: Stack.of(scope), resolver, preparing: true });
}

/**
 * The constructs that are deployed with `scope`: those of its stage, in any stack. Another stage is another copy of the
 * site, with the same logical IDs, and nothing can refer to it.
 */
export function constructsInStage(scope: IConstruct): IConstruct[] {
  const found: IConstruct[] = [];
  const addChildren = ({ node }: IConstruct): void => {
    for (const child of node.children) {
      if (Stage.isStage(child)) continue;
      found.push(child);
      addChildren(child);
    }
  };
  addChildren(Stage.of(scope) ?? scope.node.root);
  return found;
}

/** The L1 of this class that a construct is, or is built on. One that was imported has none. */
export function resourceOf<T extends CfnResource>(
  construct: IConstruct,
  type: new (...args: never[]) => T,
): T | undefined {
  const { defaultChild, children } = construct.node;
  return [construct, defaultChild, ...children].find((each): each is T => each instanceof type);
}

/** The stage's resources of some types. Unlike `instanceof`, this loads no module of aws-cdk-lib. */
export function resourcesOfType<T extends CfnResource>(scope: IConstruct, ...types: string[]): T[] {
  const resources = constructsInStage(scope).filter(CfnResource.isCfnResource);
  return resources.filter(({ cfnResourceType }) => types.includes(cfnResourceType)) as T[];
}

/**
 * A digest of what `value` means in the stack of `scope`. A token's own text holds a counter,
 * so it would change with unrelated code.
 *
 * Logical IDs and Kubernetes names are made from this, so its result never changes.
 */
export function fingerprint(scope: IConstruct, value: unknown): string {
  const meaning = resolveWith(scope, value, { join: (left, right) => [left, right] }, (target, intrinsic) => {
    // Logical IDs repeat from stack to stack. Like them, this leaves out the stage.
    const owner = Stack.of(target);
    const stage = Stage.of(owner)?.node.path ?? '';
    return owner === Stack.of(scope)
      ? intrinsic
      : { stack: owner.node.path.slice(stage ? stage.length + 1 : 0), intrinsic };
  });
  return createHash('sha256')
    .update(JSON.stringify(meaning) ?? '')
    .digest('hex')
    .slice(0, 10);
}

/**
 * The one construct with this ID that all ingresses in a stack share. It belongs to none of
 * them, so it stays put when one leaves.
 */
export function sharedInStack<T extends IConstruct>(
  scope: IConstruct,
  id: string,
  create: (parent: Construct, id: string) => T,
): T {
  const stack = Stack.of(scope);
  const parent = stack.node.tryFindChild('Http3Shared') ?? new Construct(stack, 'Http3Shared');
  return (parent.node.tryFindChild(id) as T | undefined) ?? create(parent, id);
}

/** A name for a construct's metrics. It refers to no resource, so alarms and dashboards on it depend on nothing. */
export function metricDimension(construct: Construct): string {
  let stack = Stack.of(construct);
  while (stack.nestedStackParent) stack = stack.nestedStackParent;
  return `${stack.stackName}/${Names.uniqueId(construct)}`;
}

/** Whether two IDs cannot name one VPC. A token may stand for any, unless it is the ID of one that the app creates. */
export function vpcsSurelyDiffer(scope: IConstruct, one: string, other: string): boolean {
  const isLiteral = (id: string): boolean => isKnownAtSynth(id) && id !== PENDING_VPC_ID;
  const isCreated = (id: string): boolean =>
    constructsInStage(scope).some((node) => node instanceof ec2.Vpc && node.vpcId === id);
  return one !== other && ([one, other].every(isLiteral) || [one, other].every(isCreated));
}
