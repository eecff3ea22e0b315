<?xml version="1.0"?>
<!-- SPDX-License-Identifier: GPL-2.0 -->
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
	"https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Checks that find bugs. The stock configurations would forbid the kernel's tabs. -->
<module name="Checker">
	<property name="tabWidth" value="4"/>
	<module name="LineLength"><property name="max" value="100"/></module>
	<module name="TreeWalker">
		<module name="AvoidStarImport"/>
		<module name="EmptyCatchBlock"/>
		<module name="EmptyStatement"/>
		<module name="EqualsHashCode"/>
		<module name="FallThrough"/>
		<module name="MethodName"/>
		<module name="MissingSwitchDefault"/>
		<module name="ModifierOrder"/>
		<module name="RedundantImport"/>
		<module name="RedundantModifier"/>
		<module name="SimplifyBooleanExpression"/>
		<module name="StringLiteralEquality"/>
		<module name="TypeName"/>
		<module name="UnusedImports"/>
	</module>
</module>
