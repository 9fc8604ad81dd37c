<?xml version="1.0" encoding="UTF-8"?>
<coverage generated="1798515767252" clover="3.2.0">
  <project timestamp="1798515767252" name="All files">
    <metrics statements="6" coveredstatements="4" conditionals="4" coveredconditionals="1" methods="2" coveredmethods="1" elements="12" coveredelements="6" complexity="0" loc="6" ncloc="6" packages="1" files="1" classes="1"/>
    <file name="fees.js" path="/project/src/fees.js">
      <metrics statements="6" coveredstatements="4" conditionals="4" coveredconditionals="1" methods="2" coveredmethods="1"/>
      <line num="1" count="1" type="stmt"/>
      <line num="2" count="1" type="cond" truecount="1" falsecount="1"/>
      <line num="3" count="1" type="stmt"/>
      <line num="5" count="0" type="cond" truecount="0" falsecount="2"/>
      <line num="7" count="1" type="stmt"/>
      <line num="8" count="0" type="stmt"/>
    </file>
  </project>
</coverage>
