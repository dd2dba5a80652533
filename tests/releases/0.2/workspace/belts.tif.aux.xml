<PAMDataset>
  <PAMRasterBand band="1">
    <Description>class</Description>
    <CategoryNames>
      <Category></Category>
      <Category>cluster 1</Category>
      <Category>cluster 2</Category>
      <Category>cluster 3</Category>
    </CategoryNames>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Description>confidence</Description>
  </PAMRasterBand>
</PAMDataset>
